// Each thread hashes, encrypts and raises to a power with the system's OpenSSL.
#include <openssl/bn.h>
#include <openssl/evp.h>
#include <pthread.h>
#include <stdio.h>

enum { THREADS = 2 };

struct job {
    unsigned char key[32], digest[32], sealed[48];
    char *power;
};

static void *work(void *argument) {
    struct job *job = argument;
    EVP_Digest(job->key, sizeof job->key, job->digest, NULL, EVP_sha256(), NULL);

    int length;
    EVP_CIPHER_CTX *cipher = EVP_CIPHER_CTX_new();
    EVP_EncryptInit_ex(cipher, EVP_aes_128_cbc(), NULL, job->key, job->key + 16);
    EVP_EncryptUpdate(cipher, job->sealed, &length, job->digest, sizeof job->digest);
    EVP_EncryptFinal_ex(cipher, job->sealed + length, &length);
    EVP_CIPHER_CTX_free(cipher);

    BN_CTX *context = BN_CTX_new();
    BIGNUM *number = BN_bin2bn(job->digest, 32, NULL), *modulus = BN_bin2bn(job->sealed, 48, NULL);
    BIGNUM *power = BN_new();
    BN_set_bit(modulus, 0);
    BN_mod_exp(power, number, number, modulus, context);
    job->power = BN_bn2hex(power);
    BN_free(number), BN_free(modulus), BN_free(power), BN_CTX_free(context);
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    static struct job jobs[THREADS] = {{.key = "one key"}, {.key = "another"}};
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, &jobs[i]);
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        printf("%02x%02x %02x%02x %s\n", jobs[i].digest[0], jobs[i].digest[31], jobs[i].sealed[0],
               jobs[i].sealed[47], jobs[i].power);
        OPENSSL_free(jobs[i].power);
    }
}
